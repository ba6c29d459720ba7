within;
package LunCo "The models that lunco ships. They need no other library."
end LunCo;
