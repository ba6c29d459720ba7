within LunCo;
package Guidance "Laws that fly a vehicle"
end Guidance;
