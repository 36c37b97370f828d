const ADAPTERS = "stomp|mqtt|amqp|openwire|rest";
const IO_MODULES = "^(node:)?(net|tls|dgram|http|https|fs|fs/promises|child_process|worker_threads|timers)$";

module.exports = {
  forbidden: [
    {
      name: "commands-depends-on-nothing",
      severity: "error",
      from: { path: "^packages/commands/" },
      to: { pathNot: "^packages/commands/", dependencyTypesNot: ["core"] },
    },
    {
      name: "adapters-import-only-commands",
      severity: "error",
      from: { path: `^packages/(${ADAPTERS})/` },
      to: { path: "^packages/", pathNot: "^packages/(commands|$1)/" },
    },
    {
      name: "core-names-no-protocol",
      severity: "error",
      from: { path: "^packages/core/" },
      to: { path: "^packages/", pathNot: "^packages/(core|commands|selector|store)/" },
    },
    {
      name: "core-knows-only-the-store-contract",
      severity: "error",
      from: { path: "^packages/core/" },
      to: { path: "^packages/store/", pathNot: "^packages/store/src/contract\\.ts$" },
    },
    {
      name: "no-io-in-commands-core-or-adapters",
      severity: "error",
      from: { path: `^packages/(commands|core|selector|${ADAPTERS})/` },
      to: { path: IO_MODULES },
    },
    {
      name: "packages-do-not-import-apps",
      severity: "error",
      from: { path: "^packages/" },
      to: { path: "^apps/" },
    },
    {
      name: "console-imports-only-the-api-types",
      severity: "error",
      from: { path: "^apps/console/" },
      to: { path: "^packages/", dependencyTypesNot: ["type-only"] },
    },
    {
      name: "in-process-client-is-an-adapter",
      severity: "error",
      from: { path: "^apps/ferrymq/src/client/" },
      to: { path: "^(packages|apps)/", pathNot: "^(packages/commands|apps/ferrymq/src/client)/" },
    },
    {
      name: "admin-api-runs-in-a-browser",
      severity: "error",
      from: { path: "^packages/admin/src/api/" },
      to: { pathNot: "^packages/admin/src/api/|/zod/" },
    },
    {
      name: "packages-meet-at-their-entry-points",
      severity: "error",
      from: { path: "^(packages|apps)/([^/]+)/" },
      to: { path: "^packages/", pathNot: "^$1/$2/", dependencyTypes: ["local"] },
    },
    {
      name: "no-import-cycles-at-run-time",
      severity: "error",
      from: {},
      to: { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } },
    },
    { name: "every-import-resolves", severity: "error", from: {}, to: { couldNotResolve: true } },
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: "tsconfig.json" },
    enhancedResolveOptions: {
      exportsFields: ["exports"],
      conditionNames: ["import", "require", "node", "default", "types"],
    },
  },
};
