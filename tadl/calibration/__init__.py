"""From scores to flags at a stated false-alarm rate: which normal texts set the threshold, and how much each counts."""
