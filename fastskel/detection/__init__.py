"""Finding actions in uncut and live recordings."""
