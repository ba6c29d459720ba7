within LunCo;
package Thermal "Lumped heat storage and transfer"
end Thermal;
