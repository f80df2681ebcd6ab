"""What every layer needs: findings, failures, limits, configuration, caches and running tools."""
