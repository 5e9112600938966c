"""IMS Question and Test Interoperability: 1.2 is read; 2.1, 2.2 and 3.0 are read and written."""
