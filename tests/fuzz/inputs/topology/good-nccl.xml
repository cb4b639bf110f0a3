<system version="1"><cpu numaid="0"><pci busid="1:0" class="0x060400">
<pci busid="2:0" class="0x030200" vendor="0x10de"><gpu dev="0"><nvlink target="3:0" count="4" tclass="0x030200"/></gpu></pci>
<pci busid="3:0"><gpu dev="1"><nvlink target="9:0" count="2" tclass="0x068000"/></gpu></pci>
<pci busid="4:0" class="0x020700"><nic><net name="mlx5_0"/></nic></pci>
</pci></cpu></system>
