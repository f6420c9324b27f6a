import { token, Tokens, type ControllerDefinition } from '@cloud-actuator/core';
import { ContainerModule, type ResolutionContext } from 'inversify';
import { DEFINITIONS } from './definitions.js';
import { Fleet } from './fleet.js';
import { registerFleetMetrics } from './fleet-metrics.js';
import { HealthCheckController } from './health/controller.js';
import { HealthMetrics } from './health/metrics.js';
import { machineHealthCheckType } from './health/schema.js';
import { FailureMetrics } from './machine/failure-metrics.js';
import { MachineKind } from './machine/kind.js';
import { Drainer } from './node/drainer.js';
import { NodeLinker } from './node/linker.js';
import { NodeRemover } from './node/remover.js';
import { StaleClaims } from './node/stale-claims.js';
import { MachineProviderToken } from './provider/provider.js';
import { Providers } from './provider/providers.js';
import type { Services } from './services.js';
import { CapacityAnnotator } from './set/capacity.js';
import { Cascades } from './set/cascades.js';
import { MachineSetController } from './set/controller.js';
import { Interruptions } from './set/interruptions.js';
import { SetOrphaner } from './set/orphaner.js';
import { Restorer } from './set/restorer.js';
import { TemplateHealth } from './set/template-health.js';
import { Timeline } from './timeline.js';
import { viewOf, wellFormedApi, wellFormedController } from './well-formed.js';

const ProvidersToken = token<Providers>('machine-api.Providers');
const TemplateHealthToken = token<TemplateHealth>('machine-api.TemplateHealth');
const ServicesToken = token<Services>('machine-api.Services');

const CONTROLLERS: readonly ((
  services: Services,
  context: ResolutionContext,
) => ControllerDefinition)[] = [
  (services) => new NodeLinker(services),
  (services) => new Drainer(services),
  (services) => new NodeRemover(services),
  (services) => new StaleClaims(services),
  (services, context) => new MachineSetController(services, context.get(TemplateHealthToken)),
  (services) => new SetOrphaner(services),
  (services) => new Restorer(services),
  (services) => new Interruptions(services),
  (services, context) =>
    new CapacityAnnotator(services, context.get(ProvidersToken), context.get(Tokens.Calls)),
  (services, context) =>
    new HealthCheckController(
      services,
      viewOf(context.get(Tokens.Caches).of(machineHealthCheckType)),
      new HealthMetrics(context.get(Tokens.Registry)),
      context.get(TemplateHealthToken),
    ),
];

/** Runs the Machine API with the Machine providers whose modules are loaded beside it. */
export function machineApiModule(): ContainerModule {
  return new ContainerModule(({ bind }) => {
    bind(ProvidersToken).toDynamicValue(
      (context) => new Providers(context.getAll(MachineProviderToken)),
    );
    bind(ServicesToken).toDynamicValue((context) => {
      const kube = wellFormedApi(context.get(Tokens.KubeApi));
      const clock = context.get(Tokens.Clock);
      const fleet = new Fleet(context.get(Tokens.Caches), context.get(Tokens.Shard));
      const services = {
        kube,
        clock,
        random: context.get(Tokens.Random),
        events: context.get(Tokens.Events),
        leadership: context.get(Tokens.Leadership),
        fleet,
        cascades: new Cascades(kube, clock, fleet),
        timeline: new Timeline(clock, [fleet.machines, fleet.sets, fleet.nodes]),
      };
      registerFleetMetrics(context.get(Tokens.Registry), services);
      return services;
    });
    bind(TemplateHealthToken).toDynamicValue(
      (context) => new TemplateHealth(context.get(ServicesToken)),
    );
    for (const define of DEFINITIONS) {
      bind(Tokens.Definition).toDynamicValue((context) => define(context.get(ProvidersToken)));
    }
    bind(Tokens.Kind).toDynamicValue(
      (context) =>
        new MachineKind(
          context.get(ProvidersToken),
          context.get(ServicesToken),
          new FailureMetrics(context.get(Tokens.Registry)),
        ),
    );
    for (const build of CONTROLLERS) {
      bind(Tokens.Controller).toDynamicValue((context) =>
        wellFormedController(build(context.get(ServicesToken), context)),
      );
    }
  });
}
