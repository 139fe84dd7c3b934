sandboxctl_module(layer SOURCES copy.cpp entry.cpp writer.cpp PUBLIC sandboxctl_wire)
