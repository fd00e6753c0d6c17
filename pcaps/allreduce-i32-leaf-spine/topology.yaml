mtu: 1280
switches: [leaf1, leaf2, spine1, spine2]
hosts: 8
links: [h1:leaf1, h2:leaf1, h3:leaf1, h4:leaf1, h5:leaf2, h6:leaf2, h7:leaf2, h8:leaf2,
        leaf1:spine1, leaf1:spine2, leaf2:spine1, leaf2:spine2]
