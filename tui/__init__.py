"""What a person sees: the command line, the Textual app and reports."""
