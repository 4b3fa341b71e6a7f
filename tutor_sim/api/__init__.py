"""The Python interface. A command imports only the modules that it uses, and so starts sooner."""
