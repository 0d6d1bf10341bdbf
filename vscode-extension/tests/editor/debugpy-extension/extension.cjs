const { debug, DebugAdapterExecutable } = require("vscode");

exports.activate = () => {
  const launch = { type: "debugpy", request: "launch", name: "Python", program: "${file}", console: "internalConsole" };
  debug.registerDebugConfigurationProvider("debugpy", { resolveDebugConfiguration: () => launch });
  debug.registerDebugAdapterDescriptorFactory("debugpy", {
    createDebugAdapterDescriptor: () => new DebugAdapterExecutable("python", ["-P", "-m", "debugpy.adapter"]),
  });
};
