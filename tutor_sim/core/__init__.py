"""What every layer shares: curricula, logs, addressed draws and the base of all parts."""
