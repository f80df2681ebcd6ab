"""Sets the engine up for one run: the checkouts, the cluster, the configuration and the cache."""
