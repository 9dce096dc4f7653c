"""The review page: its routes, the list that it shows, and the journal of its verdicts."""
