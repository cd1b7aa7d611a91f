"""What the terminal UI adds to the shared views: its forms, its list of studies, its words."""
