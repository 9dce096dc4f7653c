"""Text before it is encoded: its checks, words, timestamps, language, passages and tokens."""
