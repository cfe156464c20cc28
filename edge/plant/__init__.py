"""The office side: collector, labels, fleet and page."""
