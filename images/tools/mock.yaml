name: mock
tool_type: internal
description: Builds RPM packages in a clean chroot; needs --sudo, --cap-add SYS_ADMIN and --network open
usage_instructions_to_llm: |
  mock builds a source RPM in a fresh chroot. Run it as root, and with simple isolation, since this is a container.
    ls /etc/mock                              # the configurations
    sudo mock --isolation=simple -r CONFIG --resultdir ~/results --rebuild FILE.src.rpm
  When a build fails, read build.log and root.log in the result folder.
needs: [root, SYS_ADMIN]
packages:
  azurelinux: [mock]
  fedora: [mock]
verify_commands: [rpm -q mock]
uninstall_packages: [mock]
