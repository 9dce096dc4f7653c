"""From what a user names or types to plain settings. Nothing here imports torch, unless a user's own class does."""
