"""What several families of distribution share."""
