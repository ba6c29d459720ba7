within ModelicaServices.ExternalReferences;
function loadResource "Replaces that of the Standard Library, which leaves modelica:// addresses to each tool"
  input String uri;
  output String fileReference;
algorithm
  fileReference := OpenModelica.Scripting.uriToFilename(uri);
  annotation(Inline = true, __OpenModelica_EarlyInline = true);
end loadResource;
