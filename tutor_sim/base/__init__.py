"""What every part is built on: settings, errors, state and plug-ins."""
