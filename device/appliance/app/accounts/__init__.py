"""Who may use the console and the API: operators, tokens, and the port that they use."""
