"""All that knows about human language: words, sentences, tokens and dates."""
