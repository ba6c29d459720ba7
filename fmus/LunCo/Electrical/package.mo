within LunCo;
package Electrical "Direct-current circuits"
end Electrical;
