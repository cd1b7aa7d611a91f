"""One page for a reviewer, made from verified events only, as HTML or Markdown."""
