"""Apache Submarine's formats."""
