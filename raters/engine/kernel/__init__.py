"""The compiled part of the engine. Importing a module here loads its machine code, or compiles and stores it."""
