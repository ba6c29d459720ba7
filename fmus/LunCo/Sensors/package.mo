within LunCo;
package Sensors "What an instrument makes of a signal, a circuit or a thermal node"
end Sensors;
