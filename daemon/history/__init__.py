"""Work on what the journal holds: export, replay, laboratory checks and backup."""
