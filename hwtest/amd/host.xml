<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" cpuset="0x3" complete_cpuset="0x3" nodeset="0x3" complete_nodeset="0x3" allowed_cpuset="0x3" allowed_nodeset="0x3">
    <object type="Package" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1">
      <object type="NUMANode" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
      <object type="PU" os_index="0" cpuset="0x1" complete_cpuset="0x1" nodeset="0x1" complete_nodeset="0x1"/>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[10-1f]">
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[11-1f]" pci_busid="0000:10:00.0" pci_type="0604 [1000:c030] [0000:0000] 00">
          <object type="PCIDev" pci_busid="0000:11:00.0" pci_type="0380 [1002:740f] [1002:0c34] 02"/>
          <object type="PCIDev" pci_busid="0000:12:00.0" pci_type="0380 [1002:740f] [1002:0c34] 02"/>
          <object type="PCIDev" pci_busid="0000:13:00.0" pci_type="0380 [1002:740f] [1002:0c34] 02"/>
          <object type="PCIDev" pci_busid="0000:14:00.0" pci_type="0200 [15b3:101b] [15b3:0007] 00"/>
          <object type="PCIDev" pci_busid="0000:15:00.0" pci_type="0200 [15b3:101b] [15b3:0007] 00"/>
        </object>
      </object>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[20-2f]">
        <object type="PCIDev" pci_busid="0000:21:00.0" pci_type="0200 [15b3:101b] [15b3:0007] 00"/>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2">
      <object type="NUMANode" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2"/>
      <object type="PU" os_index="1" cpuset="0x2" complete_cpuset="0x2" nodeset="0x2" complete_nodeset="0x2"/>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[80-8f]">
        <object type="PCIDev" pci_busid="0000:81:00.0" pci_type="0200 [15b3:101b] [15b3:0007] 00"/>
        <object type="PCIDev" pci_busid="0000:82:00.0" pci_type="0380 [1002:740f] [1002:0c34] 02"/>
      </object>
      <object type="Bridge" bridge_type="0-1" depth="0" bridge_pci="0000:[90-9f]">
        <object type="Bridge" bridge_type="1-1" depth="1" bridge_pci="0000:[91-9f]" pci_busid="0000:90:00.0" pci_type="0604 [1000:c030] [0000:0000] 00">
          <object type="Bridge" bridge_type="1-1" depth="2" bridge_pci="0000:[92-92]" pci_busid="0000:91:00.0" pci_type="0604 [1000:c030] [0000:0000] 00">
            <object type="PCIDev" pci_busid="0000:92:00.0" pci_type="0380 [1002:740f] [1002:0c34] 02"/>
          </object>
          <object type="Bridge" bridge_type="1-1" depth="2" bridge_pci="0000:[93-93]" pci_busid="0000:91:01.0" pci_type="0604 [1000:c030] [0000:0000] 00">
            <object type="PCIDev" pci_busid="0000:93:00.0" pci_type="0200 [15b3:101b] [15b3:0007] 00"/>
          </object>
          <object type="Bridge" bridge_type="1-1" depth="2" bridge_pci="0000:[94-96]" pci_busid="0000:91:02.0" pci_type="0604 [1000:c030] [0000:0000] 00">
            <object type="Bridge" bridge_type="1-1" depth="3" bridge_pci="0000:[95-96]" pci_busid="0000:94:00.0" pci_type="0604 [1000:c030] [0000:0000] 00">
              <object type="Bridge" bridge_type="1-1" depth="4" bridge_pci="0000:[96-96]" pci_busid="0000:95:00.0" pci_type="0604 [1000:c030] [0000:0000] 00">
                <object type="PCIDev" pci_busid="0000:96:00.0" pci_type="0200 [15b3:101b] [15b3:0007] 00"/>
              </object>
            </object>
          </object>
        </object>
      </object>
    </object>
  </object>
</topology>
