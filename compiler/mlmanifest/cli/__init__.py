"""The command line: it parses flags, calls the library and prints."""
