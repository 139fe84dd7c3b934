sandboxctl_module(doctor SOURCES doctor.cpp policy_checks.cpp PUBLIC sandboxctl_gateway)
