within LunCo;
package Control "Signal blocks"
end Control;
