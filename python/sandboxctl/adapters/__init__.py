"""One module for each framework. Each needs the extra of the same name."""
