// Pythia's strings and decays for an event that another generator has showered.
//
// The hadrons are added to that event's own record. So its beams, weights and cross section
// stay, and so do the primary quarks by which analyses tag flavour.
#pragma once

#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

#include "HepMC3/GenEvent.h"
#include "HepMC3/GenParticle.h"
#include "HepMC3/GenVertex.h"
#include "Pythia8/Pythia.h"

namespace strings {

// Status codes of HepMC, and Pythia's for a particle that is handed to it.
constexpr int FINAL = 1, BEAM = 4, PYTHIA_OUTGOING = 23;
// Of the collision's energy. Pythia's own check of an event gives up at the same size.
constexpr double MOMENTUM_TOLERANCE = 1e-4;

// One HepMC particle for each line of Pythia's record. Line 0, the whole system, has none.
using Twins = std::vector<HepMC3::GenParticlePtr>;

inline Pythia8::Vec4 momentumOf(const HepMC3::GenParticlePtr& particle) {
  const auto& p = particle->momentum();
  return {p.px(), p.py(), p.pz(), p.e()};
}

inline int flow(const HepMC3::GenParticlePtr& particle, const char* name) {
  const auto attribute = particle->attribute<HepMC3::IntAttribute>(name);
  return attribute ? attribute->value() : 0;
}

// Gluons keep the mass that the shower gave them.
inline Twins copyFinalState(HepMC3::GenEvent& event, Pythia8::Pythia& pythia) {
  Twins twins{nullptr};
  pythia.event.reset();
  for (const auto& particle : event.particles()) {
    if (particle->status() != FINAL) continue;
    const int id = particle->pid();
    if (!pythia.particleData.isParticle(id))
      throw std::runtime_error("the shower left a particle that Pythia does not know: " + std::to_string(id));
    int colour = flow(particle, "flow1");
    int anticolour = flow(particle, "flow2");
    // HepMC3's reader numbers a particle's flows from 1, even if the only one is an anticolour.
    if (pythia.particleData.colType(id) == -1 && anticolour == 0) std::swap(colour, anticolour);
    pythia.event.append(id, PYTHIA_OUTGOING, colour, anticolour, momentumOf(particle),
                        particle->generated_mass());
    twins.push_back(particle);
  }
  return twins;
}

// Particles with the same mothers share a vertex, as the hadrons of one string do.
inline void addDescendants(const Pythia8::Event& record, Twins twins, HepMC3::GenEvent& event) {
  const int given = twins.size();
  for (int line = 1; line < given; ++line) twins[line]->set_status(record[line].statusHepMC());
  for (int line = given; line < record.size(); ++line) {
    const auto& entry = record[line];
    const HepMC3::FourVector momentum(entry.px(), entry.py(), entry.pz(), entry.e());
    twins.push_back(std::make_shared<HepMC3::GenParticle>(momentum, entry.id(), entry.statusHepMC()));
    twins.back()->set_generated_mass(entry.m());
  }
  for (int line = given; line < record.size(); ++line) {
    const auto& entry = record[line];
    const auto mothers = entry.motherList();
    auto vertex = twins.at(mothers.at(0))->end_vertex();
    if (!vertex) {
      const HepMC3::FourVector place(entry.xProd(), entry.yProd(), entry.zProd(), entry.tProd());
      vertex = std::make_shared<HepMC3::GenVertex>(place);
      event.add_vertex(vertex);
      for (int mother : mothers)
        if (!twins[mother]->end_vertex()) vertex->add_particle_in(twins[mother]);
    }
    vertex->add_particle_out(twins[line]);
  }
}

// Compares the final state that Rivet will see with the beams.
inline bool conserves(HepMC3::GenEvent& event, Pythia8::ParticleData& particles) {
  Pythia8::Vec4 excess;
  double energy = 0;
  int thirdsOfCharge = 0;
  for (const auto& particle : event.particles()) {
    if (particle->status() != FINAL && particle->status() != BEAM) continue;
    const int sign = particle->status() == FINAL ? 1 : -1;
    excess += sign * momentumOf(particle);
    thirdsOfCharge += sign * particles.chargeType(particle->pid());
    if (particle->status() == BEAM) energy += particle->momentum().e();
  }
  return thirdsOfCharge == 0 && excess.pAbs() + std::abs(excess.e()) < MOMENTUM_TOLERANCE * energy;
}

// False if Pythia gives up, or if the result does not conserve charge and four-momentum.
// Needs ProcessLevel:all = off, under which next() is forceHadronLevel() on the record as it stands.
inline bool hadronise(Pythia8::Pythia& pythia, HepMC3::GenEvent& event) {
  event.set_units(HepMC3::Units::GEV, HepMC3::Units::MM);
  const Twins twins = copyFinalState(event, pythia);
  if (!pythia.next()) return false;
  addDescendants(pythia.event, twins, event);
  return conserves(event, pythia.particleData);
}

}  // namespace strings
