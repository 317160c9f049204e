"""Projects: the project file, a rendered directory with its index, the guards on it, and plans."""
