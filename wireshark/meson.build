# Wireshark looks in the system's library folder and in ~/.local/lib, never under /usr/local.
if get_option('prefix') in ['/usr', '/usr/local']
  wireshark_dir = '/usr' / get_option('libdir') / 'wireshark'
else
  wireshark_dir = 'lib' / 'wireshark'
endif
install_data('sumwire.lua', install_dir: wireshark_dir / 'plugins')
