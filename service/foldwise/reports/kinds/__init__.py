"""What each kind of run found, and what a study has."""
