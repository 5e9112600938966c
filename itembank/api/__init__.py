"""What all REST calls share: tokens, scopes, errors and pages."""
