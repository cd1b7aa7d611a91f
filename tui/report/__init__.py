"""The report on a study, made from verified events only, as HTML, Markdown or LaTeX tables."""
