<topology version="2.0"><object type="Machine"><object type="NUMANode" os_index="0"/><object type="Bridge" bridge_pci="0:[0-9]">
<object type="PCIDev" gp_index="1" pci_busid="1:0" pci_type="0302 [10de:0001]"><object name="nvml0" gp_index="5"><info name="GPUModel" value="V100"/></object></object>
<object type="PCIDev" gp_index="2" pci_busid="2:0" pci_type="0302 [10de:0001]"/>
<object type="PCIDev" gp_index="3" subtype="NVSwitch"/>
<object type="PCIDev" pci_busid="4:0"><object name="mlx5_0" osdev_type="3"/></object>
</object></object>
<distances2hetero name="NVLinkBandwidth"><indexes>OSDev:5 PCIDev:2 PCIDev:3</indexes><u64values>0 50000 25000 50000 0 25000 0 0 0</u64values></distances2hetero></topology>
