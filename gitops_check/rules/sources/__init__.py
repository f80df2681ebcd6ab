"""Sources and generators that cannot be fetched or rendered."""
