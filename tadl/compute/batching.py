"""Which texts a network reads together."""

LEAST_FILLED = 0.75  # of a padded row, so that padding wastes little


def plan_batches(lengths: list[int], most_tokens: int, padded: bool) -> list[list[int]]:
    """Row numbers, longest first. Unless it is `padded`, a batch holds rows of one length."""
    least_filled = LEAST_FILLED if padded else 1
    batches: list[list[int]] = []
    width = 0
    for row in sorted(range(len(lengths)), key=lambda row: -lengths[row]):
        if not batches or lengths[row] < least_filled * width or (len(batches[-1]) + 1) * width > most_tokens:
            batches.append([])
            width = lengths[row]
        batches[-1].append(row)
    return batches
