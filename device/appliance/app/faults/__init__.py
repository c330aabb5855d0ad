"""What keeps a site going through damage, floods and a full disk."""
