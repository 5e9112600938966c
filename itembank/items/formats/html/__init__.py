"""Item HTML: sanitising it, and turning it into trees and plain text."""
