generatorName: java
inputSpec: openapi.json
outputDir: foldwise
# The library `native` cannot send a raw file, or read HTML, Markdown and CSV.
library: apache-httpclient
globalProperties: {apiTests: false, modelTests: false}
additionalProperties:
  invokerPackage: foldwise
  apiPackage: foldwise.api
  modelPackage: foldwise.model
  openApiNullable: false
  useJakartaEe: true
  # Or a union becomes one class that none of its members extends.
  useOneOfInterfaces: true
  # Its methods do not compile beside those interfaces, and no operation needs them.
  supportUrlQuery: false
# The generator's own classes for these lose the value: with `native`, the number 2 becomes `true`.
schemaMappings: {Cell: java.lang.Object, Label: java.lang.Object, LabelOrNumber: java.lang.Object}
