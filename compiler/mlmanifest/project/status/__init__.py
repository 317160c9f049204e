"""How runs stand in a cluster, and why, according to a dump."""
