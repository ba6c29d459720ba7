within LunCo;
package Propulsion "Tanks, engines and their plumes"
end Propulsion;
