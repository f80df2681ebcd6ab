"""An ApplicationSet becomes Applications."""
