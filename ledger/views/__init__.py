"""What a reader is told: verdicts with their context, events in a line, and the audit."""
